# The shipped restorer's design, for one CPU core. Set MODEL.WEIGHTS to continue a restorer.
_BASE_: base.yaml
TASK: restore
MODEL:
  META_ARCHITECTURE: BCSR
  PRIOR:
    NAME: SpotterPrior
    WEIGHTS: bcsr://reader
    CHARACTERS:
      " !\"#$%&'()*+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ[\\]^_`abcdefghijklmnopqr\
      stuvwxyz{|}~ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÐÑÒÓÔÕÖØÙÚÛÜÝÞßàáâãäåæçèéêëìíîïðñòóôõöøùúûüýþÿĀāĂăĄąĆćĈĉ\
      ĊċČčĎďĐđĒēĔĕĖėĘęĚěĜĝĞğĠġĢģĤĥĦħĨĩĪīĬĭĮįİıĴĵĶķĹĺĻļĽľŁłŃńŅņŇňŊŋŌōŎŏŐőŒœŔŕŖŗŘřŚśŜŝŞşŠšŢţ\
      ŤťŦŧŨũŪūŬŭŮůŰűŲųŴŵŶŷŸŹźŻżŽžȘșȚț€£¥¢°§©®™±×÷µ²³½¼¾ªº¡¿«»‘’‚“”„–—•·"
    CHANNELS: [96, 64, 48, 32]
    PLACEMENT: curve
    GIVEN_CURVES: true
    NOISE: 0.02
    TRUTH: 0.6
  SR:
    NAME: TextUNet
    CHANNELS: [32, 64, 96, 96]
    STRENGTH: [0.5, 1.0]
    LOSS:
      WEIGHTS: {PIXEL: 1.0, GRADIENT: 0.5, FEATURE: 0.2, TEXT: 0.03}
INPUT:
  CANVASES: true
DATASETS:
  TRAIN: [synthetic_lines, synthetic, synthetic_print, textzoom_train, sroie_train, totaltext_train,
    tapus_train, iiit5k_train]
  TRAIN_SHARES: [40, 21, 11, 8, 9, 8, 1, 2]
  TEST: [textzoom_val]
SOLVER:
  IMS_PER_BATCH: 24
  MAX_GRADIENT_NORM: 1.0
  ANNEAL_SHARE: 0.7
  FREEZE_NORM_SHARE: 0.7
TEST:
  BEST_METRIC: restoration/PSNR
OUTPUT_DIR: output/restorer
