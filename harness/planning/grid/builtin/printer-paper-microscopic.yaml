# Tsai, Tao and Yuadi: microscope images in 45 px tiles, and in overlapping 90 px ones.
data: sim-printers
protocol: {kind: hold-out, train: 500, test: 300, repeats: 10}
without_data: {train: 20, test: 10, repeats: 3}
blocks:
  - patchers: ["tiles:size=45,cap=0", "tiles:size=90,stride=45,cap=0"]
    crop_patchers: whole
    methods:
      - lbp-svm
      - texture-svm
      - texture-svm:select=fusion,keep=222
      - {name: printer-cnn, depth: [1, 2, 3]}
