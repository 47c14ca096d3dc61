"""Following a pipeline through the user's own code, so that its arithmetic on columns becomes derived columns.

The pipeline is recast as one that takes the derived columns as further inputs. Each of the classifier's inputs then
stems from a single column, and so the usual import applies.
"""
