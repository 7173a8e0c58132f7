size: 30
encoding: [standard]
steps:
  - make: sklearn.tree.DecisionTreeClassifier
    space:
      criterion: [gini, entropy]
      max_leaf_nodes: {low: 3, high: 64, log: true, integer: true}
      min_samples_leaf: {low: 2, high: 30, log: true, integer: true}
