# Every registered component, 5 x 5-fold.
blocks:
  # Does position matter? A whole scan is no patch for a network with a dense layer over it.
  - patchers: "*"
    methods: [age-cnn:branches=multi, age-cnn:branches=single]
    exclude: [sim-printers, whole]
    optional: true
  # CNN or handcrafted? Each method on the dataset's default patcher.
  - methods: "*"
  # Glyphs instead of tiles, wherever there is text.
  - patchers: characters
    methods: lbp-svm
    exclude: sim-ageing
    optional: true
