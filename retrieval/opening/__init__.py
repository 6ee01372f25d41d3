"""`work open`: the files and links of a workstream, in their default applications."""
