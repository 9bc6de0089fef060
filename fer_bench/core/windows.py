"""GAAES-Net's five channels of windows on a 48 x 48 face."""

SIDE = 48

# Each channel's windows, as (rows, columns).
CHANNELS = [
    [
        (slice(top, top + size), slice(left, left + size))
        for top in range(0, SIDE - size + 1, stride)
        for left in range(0, SIDE - size + 1, stride)
    ]
    for size, stride in ((12, 12), (24, 8), (32, 12), (36, 8), (48, SIDE))
]
WINDOWS = [window for channel in CHANNELS for window in channel]
