# A small cut of `full`, for a first look.
data: [sim-ageing, sim-printers]
protocol:
  repeats: 1
blocks:
  - patchers: [crop-five, single-crop:position=c]
    methods: age-cnn
    exclude: sim-printers
    optional: true
  - methods: defect-count
    exclude: sim-printers
    optional: true
  - methods: [printer-cnn:depth=1, residual-cnn:epochs=4]
    exclude: sim-ageing
    optional: true
  - methods: [glcm-svm, lbp-svm, rich-svm, brightness, majority]
