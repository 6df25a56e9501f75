from tabsplit.cli import report

print(report())
