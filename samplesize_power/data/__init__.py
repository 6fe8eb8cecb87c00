"""The one door for data: columns, labels, times, grids and pairs."""
