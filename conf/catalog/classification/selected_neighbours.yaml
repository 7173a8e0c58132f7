size: 50
encoding: [standard, quantile]
steps:
  - make: sklearn.feature_selection.SelectKBest
    space:
      k: {low: 3, high: 60, log: true, integer: true}
  - make: sklearn.neighbors.KNeighborsClassifier
    fixed: {algorithm: brute, weights: distance, metric: manhattan}
    space:
      n_neighbors: {low: 3, high: 80, log: true, integer: true}
