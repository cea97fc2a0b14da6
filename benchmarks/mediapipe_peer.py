"""Runs in MediaPipe's own environment: for each path of frames on stdin, prints its result."""

import json
import sys
import time

import mediapipe
import numpy as np

for line in sys.stdin:
    images = np.load(line.strip())
    height, width = images.shape[1:3]
    # Unsmoothed, as ours are.
    with mediapipe.solutions.pose.Pose(model_complexity=1, smooth_landmarks=False) as pose:
        pose.process(np.zeros_like(images[0]))  # loads the networks, and finds nobody
        start_s = time.process_time()
        found = [pose.process(image).pose_landmarks for image in images]
        cpu_s = time.process_time() - start_s
    joints = [each and [(j.x * width, j.y * height) for j in each.landmark] for each in found]
    print(json.dumps({"cpu_s": cpu_s, "joints": joints}), flush=True)
