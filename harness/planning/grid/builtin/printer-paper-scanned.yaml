# Tsai, Tao and Yuadi: 51 px glyphs from scanned pages, 306 features against three CNNs.
data: sim-printers
protocol: {kind: hold-out, train: 500, test: 300, repeats: 10}
without_data: {train: 30, test: 15, repeats: 3}
blocks:
  - patchers: characters:size=51
    crop_patchers: whole
    methods:
      - texture-svm
      - texture-svm:select=fusion,keep=222
      - {name: printer-cnn, depth: [1, 2, 3]}
