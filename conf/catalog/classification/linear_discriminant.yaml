size: 30
encoding: [standard, quantile]
steps:
  - make: sklearn.discriminant_analysis.LinearDiscriminantAnalysis
    fixed: {solver: lsqr}
    space:
      shrinkage: {low: 0.0003, high: 0.9, log: true}
