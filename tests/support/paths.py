from pathlib import Path

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
MLPERF_TINY = ("ad_autoencoder", "ic_resnet8", "ic_resnet_large", "kws_dscnn", "streaming_wakeword", "vww_mobilenet")
