"""The report: a short paper, the executed notebooks and the manual, as one site that Sphinx builds."""
