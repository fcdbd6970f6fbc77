# The prior painted along the curve. This is not in the paper.
_BASE_: fixed-tpg.yaml
MODEL:
  PRIOR:
    PLACEMENT: curve
OUTPUT_DIR: output/paper/bcsr-ablations/curve-prior
