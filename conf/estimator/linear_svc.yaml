model:
  _target_: sklearn.svm.LinearSVC
  dual: false
encoding: standard
space:
  C: {low: 0.0001, high: 100.0, log: true}
  penalty: [l2, l1]
  class_weight: [null, balanced]
