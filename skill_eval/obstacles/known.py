"""Names that are known to be published packages or programs, so that their absence is no slip of the skill's."""

_SAME_NAME = """
    aiohttp altair anthropic anyio arrow astropy babel bokeh boto3 botocore cairosvg celery chardet click colorama
    cryptography dask datasets defusedxml django docutils docx2pdf docx2txt docxtpl duckdb ebooklib faker fastapi fastmcp
    feedparser filelock flask folium fonttools geopandas graphviz h5py html2text html5lib httpx hypothesis icalendar
    imageio img2pdf jinja2 jmespath jsonschema kaleido keras librosa lightgbm loguru lxml mammoth markdown markdownify
    markitdown matplotlib mcp mistune moviepy mpmath mutagen nbconvert nbformat networkx nltk numba numpy ocrmypdf
    openai openpyxl orjson packaging pandas paramiko pdf2image pdfkit pdfplumber pendulum pikepdf playwright plotly
    polars psutil psycopg pyarrow pydantic pydub pygments pymongo pymupdf pymysql pypandoc pypdf pypdfium2 pytesseract
    pytest pytz qrcode rapidfuzz rdkit redis regex reportlab requests rich scipy scrapy seaborn selenium setuptools
    shapely soundfile spacy sqlalchemy sqlglot statsmodels streamlit svgwrite sympy tabulate tenacity tensorflow tiktoken
    toml tomli tomlkit torch tqdm trafilatura transformers typer unidecode urllib3 uvicorn watchdog weasyprint websockets
    xarray xgboost xlrd xlsxwriter xlwt xmltodict
"""
PYTHON_PACKAGES = {name: name for name in _SAME_NAME.split()} | {
    "attr": "attrs",
    "attrs": "attrs",
    "Bio": "biopython",
    "bs4": "beautifulsoup4",
    "camelot": "camelot-py",
    "Crypto": "pycryptodome",
    "cv2": "opencv-python-headless",
    "dateutil": "python-dateutil",
    "docx": "python-docx",
    "dotenv": "python-dotenv",
    "fitz": "pymupdf",
    "fontTools": "fonttools",
    "fpdf": "fpdf2",
    "frontmatter": "python-frontmatter",
    "git": "GitPython",
    "github": "PyGithub",
    "googleapiclient": "google-api-python-client",
    "huggingface_hub": "huggingface-hub",
    "jwt": "PyJWT",
    "magic": "python-magic",
    "markdown_it": "markdown-it-py",
    "odf": "odfpy",
    "OpenSSL": "pyOpenSSL",
    "pdfminer": "pdfminer.six",
    "PIL": "pillow",
    "pptx": "python-pptx",
    "psycopg2": "psycopg2-binary",
    "PyPDF2": "PyPDF2",
    "ruamel": "ruamel.yaml",
    "serial": "pyserial",
    "skimage": "scikit-image",
    "sklearn": "scikit-learn",
    "slack_sdk": "slack-sdk",
    "slugify": "python-slugify",
    "tabula": "tabula-py",
    "typing_extensions": "typing-extensions",
    "yaml": "PyYAML",
    "yt_dlp": "yt-dlp",
}
"""The package to install, by the name that is imported."""

_NODE_PACKAGES = """
    @anthropic-ai/sdk @modelcontextprotocol/sdk @octokit/rest @playwright/test adm-zip ajv archiver axios canvas chalk
    chart.js cheerio commander csv-parse d3 date-fns dayjs docx docxtemplater dotenv esbuild exceljs express fast-glob
    fast-xml-parser fs-extra glob gray-matter handlebars jimp js-yaml jsdom jspdf jszip lodash mammoth markdown-it marked
    mermaid minimist moment node-fetch openai papaparse pdf-lib pdf-parse pdfjs-dist pdfkit playwright pptxgenjs prettier
    puppeteer qrcode react react-dom react-icons semver sharp turndown typescript uuid ws xlsx xml2js yaml yargs zod
"""
NODE_PACKAGES = frozenset(_NODE_PACKAGES.split())

_PROGRAMS = """
    aws az bun bundle cargo cmake convert deno docker dot dotnet exiftool ffmpeg ffprobe gcc gcloud gh glab go gradle gs
    helm inkscape java jq kubectl latexmk libreoffice magick make mvn mysql node npm npx pandoc pdfimages pdfinfo
    pdflatex pdftk pdftoppm pdftotext php psql python3 qpdf rsvg-convert ruby shellcheck soffice sqlite3 terraform
    tesseract typst unzip wkhtmltopdf xelatex xmllint yq zip
"""
PYTHON_PROGRAMS = frozenset(
    ("black", "flake8", "markitdown", "mkdocs", "mypy", "poetry", "pytest", "ruff", "uv", "yamllint", "yt-dlp")
)
"""Programs that a Python package of the same name installs."""
NODE_PROGRAMS = {name: name for name in ("eslint", "jest", "mocha", "pnpm", "prettier", "tsx", "vite", "vitest")} | {
    "tsc": "typescript",
    "mmdc": "@mermaid-js/mermaid-cli",
}
PROGRAMS = frozenset((*_PROGRAMS.split(), *PYTHON_PROGRAMS, *NODE_PROGRAMS, "uvx"))
