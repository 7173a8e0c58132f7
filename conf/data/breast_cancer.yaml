name: breast_cancer
loader:
  _target_: sklearn.datasets.load_breast_cancer
target: target
drop: []
types: null
