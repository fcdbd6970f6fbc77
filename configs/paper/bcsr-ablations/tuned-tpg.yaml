# A TPG that learns by the TP loss (Table 2): BCSR itself.
_BASE_: ../bcsr.yaml
MODEL:
  PRIOR:
    TUNE: true
OUTPUT_DIR: output/paper/bcsr-ablations/tuned-tpg
