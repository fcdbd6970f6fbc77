# The shipped restorer on TextZoom at 64x16, judged by RapidOCR too.
_BASE_: ../fast/restorer.yaml
MODEL:
  WEIGHTS: bcsr://restorer
DATASETS:
  TEST: [textzoom_test_easy, textzoom_test_medium, textzoom_test_hard]
TEST:
  OUTSIDE_READER: rapidocr
  BEST_METRIC: ""
OUTPUT_DIR: output/test/textzoom-restore
