# TSRN with no prior (Tables 1 and 2).
_BASE_: ../bcsr.yaml
MODEL:
  PRIOR:
    NAME: ""
    TUNE: false
OUTPUT_DIR: output/paper/bcsr-ablations/tsrn
