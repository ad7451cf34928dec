# The line-scanner dating study: every patcher of the paper, in both branch modes.
data: sim-ageing
protocol: {folds: 5, repeats: 5, validation: 0.2, balance: true}
blocks:
  - patchers:
      - crop-five
      - crop-ten
      - spiral-eight
      - {name: line, count: [5, 10]}
      - line:count=5,first=5
      - {name: column, count: [5, 10]}
      - column:count=5,last=5
      - {name: center-line, count: [5, 10]}
      - {name: center-column, count: [5, 10]}
    methods:
      - {name: age-cnn, recipe: published, branches: [multi, single]}
  # With one slot, the two modes are the same network.
  - patchers:
      - {name: single-crop, position: [lt, rt, rb, lb, c]}
    methods: age-cnn:recipe=published,branches=multi
