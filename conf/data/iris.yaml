name: iris
loader:
  _target_: sklearn.datasets.load_iris
target: target
drop: []
types: null
