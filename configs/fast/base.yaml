# What the reader, the spotter and the restorer share.
_BASE_: ../base.yaml
MODEL:
  META_ARCHITECTURE: BezierSpotter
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
    DICTIONARY: all
    RETRY_BELOW: 0.4
INPUT:
  SYNTH:
    # A folder that is named twice is drawn twice as often.
    FONTS: [&common datasets/fonts/common, *common, *common, &varied datasets/fonts/varied, *varied,
      *varied, &sans datasets/fonts/google/sans, *sans, *sans, &serif datasets/fonts/google/serif,
      &display datasets/fonts/google/display, *display, datasets/fonts/google/handwriting]
    PRINT_FONTS: [&print datasets/fonts/print, *print, *print, *common, *common, *varied, *sans, *serif]
    MONO_FONTS: [&mono datasets/fonts/mono, *mono, datasets/fonts/google/monospace]
    DOT_FONTS: [datasets/fonts/google/dotted]
    DISPLAY_FONTS: [datasets/fonts/displays]
    PLATE_FONTS: [datasets/fonts/plates]
    ICON_FONTS: [datasets/fonts/icons]
    BACKGROUNDS: [backgrounds]
SOLVER:
  OPTIMIZER: Muon
  IMS_PER_BATCH: 192
  BASE_LR: 0.0025
  WEIGHT_DECAY: 0.05
  MAX_GRADIENT_NORM: 20.0
  MAX_ITER: 1000000
  MAX_MINUTES: 60.0
  ANNEAL_SHARE: 0.5
TEST:
  EVAL_PERIOD: 1000
