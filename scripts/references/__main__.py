from scripts.references import pages

for path, text in pages():
    path.write_text(text, encoding="utf-8")
