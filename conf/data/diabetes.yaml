name: diabetes
loader:
  _target_: sklearn.datasets.load_diabetes
target: target
drop: []
types: null
