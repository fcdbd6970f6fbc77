# Tables 6 and 7: crops cut from photos and degraded. Run it with --eval-only and MODEL.WEIGHTS.
_BASE_: ../bcsr.yaml
DATASETS:
  TEST: [totaltext_test, icdar2015_test, ctw1500_test]
TEST:
  BEST_METRIC: ""
OUTPUT_DIR: output/paper/bcsr-ablations/other-datasets
