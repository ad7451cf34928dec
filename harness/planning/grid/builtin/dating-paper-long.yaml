# The dating study's long run: do the strip patchers catch up in 100 epochs?
data: sim-ageing
protocol: {folds: 5, repeats: 3, validation: 0.2, balance: true}
without_data: {repeats: 1}
blocks:
  - patchers:
      - {name: line, count: [5, 10]}
      - {name: column, count: [5, 10]}
    methods: age-cnn:recipe=published,branches=multi,epochs=100
