size: 40
encoding: [standard, quantile]
steps:
  - make: sklearn.preprocessing.KBinsDiscretizer
    fixed: {encode: onehot-dense, strategy: uniform}
    space:
      n_bins: {low: 2, high: 16, log: true, integer: true}
  - make: sklearn.naive_bayes.MultinomialNB
    space:
      alpha: {low: 0.03, high: 30.0, log: true}
