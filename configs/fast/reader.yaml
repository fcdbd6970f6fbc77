# Continues the shipped reader on one CPU core. gpu/reader.yaml starts from nothing.
_BASE_: ../base.yaml
VIS_PERIOD: 0
MODEL:
  META_ARCHITECTURE: BezierSpotter
  WEIGHTS: bcsr://reader
  ALPHABET: " !\"#$%&'()*+,-./0123456789:;<=>?@ABCDEFGHIJKLMNOPQRSTUVWXYZ[\\]^_`abcdefghijklmnopqr\
    stuvwxyz{|}~ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÐÑÒÓÔÕÖØÙÚÛÜÝÞßàáâãäåæçèéêëìíîïðñòóôõöøùúûüýþÿĀāĂăĄąĆćĈĉ\
    ĊċČčĎďĐđĒēĔĕĖėĘęĚěĜĝĞğĠġĢģĤĥĦħĨĩĪīĬĭĮįİıĴĵĶķĹĺĻļĽľŁłŃńŅņŇňŊŋŌōŎŏŐőŒœŔŕŖŗŘřŚśŜŝŞşŠšŢţ\
    ŤťŦŧŨũŪūŬŭŮůŰűŲųŴŵŶŷŸŹźŻżŽžȘșȚț€£¥¢°§©®™±×÷µ²³½¼¾ªº¡¿«»‘’‚“”„–—•·"
  PROPOSAL_HEAD:
    NAME: CropBezierHead
  POOLER:
    BASE_WIDTH: 24
  RECOGNITION_HEAD:
    NAME: ConvAttentionHead
    CHANNELS: [48, 80, 160, 224]
    DEPTHS: [1, 1, 5]
    GUESS_AFTER: [2, 3]
    DICTIONARY: en
    RETRY_BELOW: 0.4
INPUT:
  MAX_CROP_HEIGHT: 56
  SHARE_ACCENTS: true
  SYNTH:
    FONTS: [datasets/fonts/common, datasets/fonts/varied, datasets/fonts/varied]
    PRINT_FONTS: [datasets/fonts/print, datasets/fonts/common, datasets/fonts/varied]
    MONO_FONTS: [datasets/fonts/mono]
    DISPLAY_FONTS: [datasets/fonts/displays]
    PLATE_FONTS: [datasets/fonts/plates]
    ICON_FONTS: [datasets/fonts/icons]
    BACKGROUNDS: [backgrounds]
DATASETS:
  TRAIN: [synthetic_lines, sroie_train, funsd_train, borndigital_train, tapus_train,
    synthetic, synthetic_print, totaltext_train, ic15_train, iiit5k_train, svt_train, textzoom_train]
  TRAIN_SHARES: [38, 11, 8, 3, 2, 16, 12, 4, 2, 0.8, 0.2, 3]
  TEST: [iiit5k_val, ic15_val, totaltext_val, textzoom_val, sroie_val, funsd_val, borndigital_val, tapus_val]
SOLVER:
  OPTIMIZER: Muon
  IMS_PER_BATCH: 64
  BASE_LR: 0.0004
  LR_FACTORS: [[classifier.parts, 8], [classifier.bias, 8], [proposal_head, 0.5]]
  WEIGHT_DECAY: 0.01
  WARMUP_ITERS: 20
  MAX_GRADIENT_NORM: 20.0
  FREEZE_NORM_SHARE: 1.0
  MAX_ITER: 1000000
  MAX_MINUTES: 100.0
  ANNEAL_SHARE: 0.7
  CHECKPOINT_PERIOD: 50
TEST:
  EVAL_PERIOD: 1000
  BEST_METRIC: recognition/accuracy
OUTPUT_DIR: output/reader
