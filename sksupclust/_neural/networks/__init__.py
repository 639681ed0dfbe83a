"""The networks and their losses, in torch alone.

Shapes: B sets in a batch, n elements (padded), A anchors, d the width. A mask is
true for real elements. Labels are codes below n, and negative where unknown.
"""
