"""Is a method reading the device, or a shortcut?"""
