size: 36
encoding: [standard, quantile]
steps:
  - make: sklearn.discriminant_analysis.QuadraticDiscriminantAnalysis
    fixed: {solver: eigen, tol: 1.0e-9}
    space:
      shrinkage: {low: 0.001, high: 0.9, log: true}
