size: 24
encoding: [standard, quantile]
steps:
  - make: sklearn.naive_bayes.GaussianNB
    space:
      var_smoothing: {low: 1.0e-6, high: 3.0, log: true}
