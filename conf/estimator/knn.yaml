model:
  _target_: sklearn.neighbors.KNeighborsClassifier
encoding: standard
space:
  n_neighbors: {low: 1, high: 60, log: true, integer: true}
  weights: [uniform, distance]
  p: [1, 2]
