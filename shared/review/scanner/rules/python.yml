# README.md describes the format.
shared:
  - &sides [{ has: { field: left, pattern: $NAME } }, { has: { field: right, pattern: $VALUE } }]
  - &setting
    any:
      - { kind: assignment, all: *sides }
      - {
          kind: keyword_argument,
          all: [{ has: { field: name, pattern: $NAME } }, { has: { field: value, pattern: $VALUE } }],
        }
  - &returned { kind: return_statement, has: { nthChild: 1, pattern: $VALUE } }
  - &route
    kind: decorated_definition
    has: { kind: decorator, regex: '^@[A-Za-z0-9_]+\.(route|get|post|put|patch|delete)\(\s*["'']' }
  - &returnedByRoute
    all:
      [*returned, { inside: { stopBy: end, kind: decorated_definition, has: { kind: decorator, regex: '\.route\(' } } }]
  - &parameter
    kind: identifier
    any:
      - inside: { kind: parameters }
      - all:
          - inside:
              any: [{ kind: typed_parameter }, { kind: default_parameter }, { kind: typed_default_parameter }]
              not: { regex: ': *(int|float|bool|UUID|Literal)|Depends\(' }
          - nthChild: 1
    not: { regex: ^(self|cls|request|handler)$ }
  - &sql '\bselect\b[^;]{1,500}\bfrom\b|\b(insert|replace) into\b|\bupdate \S{1,80} set\b|\bdelete from\b|\{ ?call |\b(drop|alter|truncate) table\b|\b(where|order by) [\w{%"'']'
  - &html "</?(html|body|head|title|h[1-6]|p|div|span|a|b|i|em|strong|ul|li|table|tr|td|pre|script|img|input|form|br)[ >/]"
  - &injection { request: critical, parameter: high, built: medium }

flow:
  sources:
    - '\.?(request|req)\.(args|form|values|json|data|files|cookies|headers|url|path|query_string|get_json|get_data)'
    - '\.?(request|req)\.(GET|POST|FILES|COOKIES|META|body|query|query_params|path_params|params|match_info)'
    - '(self|handler)\.(rfile|get_argument)|handler\.(path|params|headers|cookie)'
    - '\.?(parse_qsl?|FieldStorage)'
  calls: [call]
  modules: '(import|from) (os|subprocess|c?pickle|dill|marshal|yaml|requests|httpx|urllib|flask|django|jinja2|shutil)\b'
  imports:
    any:
      - kind: aliased_import
        all: [{ has: { field: alias, pattern: $NAME } }, { has: { field: name, pattern: $VALUE } }]
        inside:
          any:
            - &from { kind: import_from_statement, has: { field: module_name, pattern: $MODULE } }
            - kind: import_statement
      - { kind: dotted_name, inside: *from, not: { nthChild: 1 } }
  passes:
    attribute: [object]
    subscript: [value]
    interpolation: [expression]
    keyword_argument: [value]
    list_splat: []
    dictionary_splat: []
    list_comprehension: [body]
    set_comprehension: [body]
    generator_expression: [body]
    named_expression: [value]
    conditional_expression: []
    boolean_operator or: []
    boolean_operator and: [right]
    binary_operator /: []
    parenthesized_expression: []
    expression_list: []
    await: []
  builds: [binary_operator +, binary_operator %, string, concatenated_string]
  collections: [tuple, list, set, dictionary]
  keeps: '\.(get|getlist|getvalue|pop|[lr]?strip|lower|upper|title|[de][en]code|r?split|replace|format|join|read|resolve|values|copy|splitlines|r?partition|remove(pre|suf)fix|capitalize|casefold)'
  carries: 'str|bytes|dict|list|tuple|set|sorted|reversed|next|iter|shlex\.split|Path|text|\.?(unquote(_plus)?|unescape|(urlsafe_)?b64decode|BytesIO|StringIO|dedent|urlparse)|json\.loads|os\.path\.(abspath|normpath|realpath)|urllib\.request\.Request'
  formats: '\.(format|format_map|join|joinpath)|re\.sub'
  spreads: '\.(values|format_map)|binary_operator %|dictionary_splat'
  cleans: 'int|float|bool|len|\.?(escape|quote|quote_plus|secure_filename|basename|clean|UUID|Identifier)|(sql\.)?SQL\(.{1,180}\)\.format'
  cleanArguments: '^\(\s*r?[''"](\[\^|\\[WD])'
  variables: [identifier, attribute]
  destructures: [pattern_list, tuple_pattern]
  functions: [function_definition, lambda]
  blocks: [block]
  loops: [for_statement, while_statement, list_comprehension, set_comprehension, generator_expression]
  bindings:
    request:
      any:
        # http.server keeps the request on the handler itself.
        - kind: attribute
          regex: ^self\.(path|headers|params)$
          inside: { stopBy: end, kind: class_definition, has: { field: superclasses, regex: RequestHandler } }
        # Flask and FastAPI pass parts of the request to a route's parameters.
        - all: [*parameter, { inside: { stopBy: end, kind: parameters, inside: { inside: *route } } }]
          not:
            inside:
              stopBy: end
              kind: decorated_definition
              has: { kind: decorator, regex: "^[^<]*(<(int|float|uuid):[^<]*)+$" }
    parameter: *parameter
    assign:
      any:
        - { any: [{ kind: assignment }, { kind: for_statement }, { kind: for_in_clause }], all: *sides }
        - kind: named_expression
          all: [{ has: { field: name, pattern: $NAME } }, { has: { field: value, pattern: $VALUE } }]
        - kind: as_pattern
          inside: { kind: with_item }
          all: [{ has: { nthChild: 1, pattern: $VALUE } }, { has: { field: alias, pattern: $NAME } }]
    append:
      any:
        - { kind: augmented_assignment, all: *sides }
        - kind: call
          all:
            - has: { field: function, regex: '\.(append|extend|insert|add)$', has: { field: object, pattern: $NAME } }
            - has: { field: arguments, has: { nthChild: { position: 1, reverse: true }, pattern: $VALUE } }
    store: { pattern: "$NAME[$KEY] = $VALUE" }
  conditions:
    any: [{ kind: if_statement }, { kind: elif_clause }]
    has: { field: condition, pattern: $VALUE }
  checks:
    - '(match|\bis_\w+|valid\w*|allowed\w*|commonpath)\(.{0,100}$VALUE'
    - '$VALUE(\.(netloc|hostname))? (not )?in '
    - '$VALUE\.(is[a-z_]+|startswith)\('
    - '\.\.. (not )?in $VALUE'

rules:
  command-injection:
    - name: '(os\.)?(system|popen)|((subprocess|commands)\.)?get(status)?output|\.?create_subprocess_shell|\.exec_command'
      severity: *injection
    - name: &start '\.?(run|call|check_call|check_output|Popen)'
      with: "shell ?= ?True"
      severity: *injection
    - { name: *start, viaShell: true, severity: *injection }
    # Whoever names a variable of the environment can set LD_PRELOAD or BASH_ENV.
    - shape:
        kind: keyword_argument
        all: [{ has: { field: name, regex: ^env$ } }, { has: { field: value, pattern: $VALUE } }]
        inside: { inside: { kind: call, has: { field: function, pattern: $NAME } } }
      name: *start
      with: '\benv ?='
      severity: { request: high }

  sql-injection:
    - name: '\.(execute|executemany|executescript|exec_driver_sql|raw|query|fetch|fetchrow|fetch_all|read_sql(_query)?)|text|RawSQL'
      through: *sql
      severity: *injection
    - name: '\.?(cursor|cur|cursor\(\)|conn|connection|db|session|engine)\.execute(script)?|\.objects\.raw|(sa\.|sqlalchemy\.|db\.)?text|RawSQL'
      severity: { request: critical }

  nosql-injection:
    - shape: { kind: pair, all: [{ has: { field: key, pattern: $NAME } }, { has: { field: value, pattern: $VALUE } }] }
      name: '[''"]\$where[''"]'
      severity: *injection
    - name: '\.(find|find_one|(update|delete)_(one|many))'
      with: '\(request\.(json|get_json\(\))[,)]'
      severity: { request: high }

  code-injection:
    - name: 'eval|exec|ImageMath\.eval'
      severity: { request: critical, built: medium }

  template-injection:
    - name: '\.?render_template_string|(jinja2\.)?Template|\.from_string'
      severity: { request: critical, built: medium }

  cross-site-scripting:
    - name: '\.?(HttpResponse|HTMLResponse|make_response|mark_safe|Markup)'
      unless: "(content_type|mimetype) ?= ?.(text/plain|application/)"
      severity: { request: high }
    - name: '\.wfile\.write|self\.write|\.?Response'
      through: *html
      severity: { request: high }
    - shape: *returned
      through: *html
      severity: { request: high }
    # Flask sends any string that a route returns as HTML, and a dictionary as JSON.
    - shape: *returnedByRoute
      file: '\.route\('
      unless: '^return [{\[]|text/plain'
      through: '\bf[''"]|[''"] ?[+%]|\.format\(|\brequest\.args[.\[]'
      severity: { request: high }

  path-traversal:
    - name: '(io\.|codecs\.)?open|\.?(send_file|FileResponse)|os\.(remove|unlink|listdir|rename|rmdir|mkdir|makedirs)|shutil\.(rmtree|copy\w*|move)'
      severity: { request: high }
    - argument: receiver
      name: '\.((read|write)_(text|bytes)|unlink|iterdir|mkdir)'
      file: pathlib
      severity: { request: high }
    - { name: 'os\.path\.exists', severity: { request: medium } }

  open-redirect:
    - name: '\.?(redirect|HttpResponseRedirect|RedirectResponse)'
      unless: 'request\.(url|path)|referr?er'
      leading: true
      severity: { request: high }

  request-forgery:
    - name: '(requests|httpx)\.(get|post|put|patch|delete|head)|\.?(urlopen|urlretrieve)'
      leading: true
      severity: { request: high }
    - name: '\.(get|post|put|patch|delete|head)'
      on: '\b(requests\.Session|httpx\.(Async)?Client)\('
      leading: true
      severity: { request: high }

  unsafe-deserialization:
    - name: '(c?[pP]ickle|dill|marshal)\.loads?|jsonpickle\.decode'
      severity: { request: critical, always: medium }
    - name: 'yaml\.(unsafe_)?load(_all)?'
      unless: "(Safe|Base)Loader"
      file: "(import|from) yaml"
      severity: { request: critical, always: high }

  xml-external-entities:
    - name: '\.?(XMLParser|iterparse)|\.setFeature'
      with: "resolve_entities ?= ?True|no_network ?= ?False|feature_external_[gp]es, ?(True|1)"
      severity: { always: high }
    # Whether these expand entities depends on the version of lxml or Expat.
    - name: '\.?(etree|ET|ElementTree|minidom|pulldom|sax)\.(fromstring|XML|parse|parseString)'
      file: '(import|from) l?xml\b'
      severity: { request: medium }

  tls-verification-off:
    - name: '\.(get|post|put|patch|delete|head|request|send|Client|AsyncClient|client|TCPConnector|PoolManager)'
      with: '\bverify(_ssl)? ?= ?False|TCPConnector\(ssl=False|cert_reqs ?= ?[\w.''"]{1,5}CERT_NONE'
      severity: { always: high }
    - shape: *setting
      name: '\.(verify|check_hostname|verify_mode|_create_default_https_context)'
      with: '= ?(False|(ssl\.)?(CERT_NONE|_create_unverified_context))'
      severity: { always: high }
    - name: '\.?_create_unverified_context'
      severity: { always: high }
