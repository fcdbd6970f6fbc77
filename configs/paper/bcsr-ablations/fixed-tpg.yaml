# A TPG that does not learn (Table 2).
_BASE_: ../bcsr.yaml
MODEL:
  PRIOR:
    TUNE: false
OUTPUT_DIR: output/paper/bcsr-ablations/fixed-tpg
