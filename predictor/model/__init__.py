"""The network and its parts. Tensors are [ue, frame, ...]; a frame is one sounding."""
