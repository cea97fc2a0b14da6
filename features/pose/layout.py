"""Facts about BlazePose that need no network loaded."""

from features.weights import Weights

CROP_PX = 256
DETECTOR_PX = 224

DETECTOR = Weights(
    "mediapipe==0.10.21",
    "mediapipe/modules/pose_detection/pose_detection.tflite",
    "9ba9dd3d42efaaba86b4ff0122b06f29c4122e756b329d89dca1e297fd8f866c",
)
LANDMARKS = Weights(
    "mediapipe==0.10.21",
    "mediapipe/modules/pose_landmark/pose_landmark_full.tflite",
    "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f",
)
