name: wine
loader:
  _target_: sklearn.datasets.load_wine
target: target
drop: []
types: null
