size: 50
encoding: [ordinal, standard]
steps:
  - make: sklearn.tree.DecisionTreeClassifier
    space:
      splitter: [best, random]
      max_features: {low: 0.1, high: 0.9}
      max_depth: {low: 3, high: 30, log: true, integer: true}
      min_samples_leaf: {low: 1, high: 30, log: true, integer: true}
