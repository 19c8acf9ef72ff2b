"""The docs site: one HTML file that holds its code (web/) and the project's data.

`bundle.py` joins the HTML, CSS and JavaScript as they are: there is no build step. The data is in
compressed chunks that the browser unpacks when a page needs them.

markdown-it-py renders Markdown. Code is highlighted in the browser, with Pygments' rules for SQL.
The graph's layout is the site's own (`web/layout.js`), because it must run in the browser and no
maintained layout library for browsers is published by its makers as a Python package.
"""
