size: 20
encoding: [standard, quantile]
steps:
  - make: sklearn.neighbors.KNeighborsRegressor
    fixed: {algorithm: brute}
    space:
      n_neighbors: {low: 1, high: 80, log: true, integer: true}
      weights: [uniform, distance]
      metric: [euclidean, manhattan, cosine]
