# JavaScript, TypeScript and TSX. README.md describes the format.
shared:
  - &callee
    any:
      - { kind: call_expression, has: { field: function, pattern: $NAME } }
      - { kind: new_expression, has: { field: constructor, pattern: $NAME } }
  - &first { position: 1, ofRule: { not: { kind: comment } } }
  - &setting
    any:
      - { kind: pair, all: [{ has: { field: key, pattern: $NAME } }, { has: { field: value, pattern: $VALUE } }] }
      - any: [{ kind: assignment_expression }, { kind: augmented_assignment_expression }]
        all: [{ has: { field: left, pattern: $NAME } }, { has: { field: right, pattern: $VALUE } }]
  - &fieldOfFirstArgument
    any:
      - { kind: pair, has: { field: value, pattern: $VALUE } }
      - { kind: shorthand_property_identifier, pattern: $VALUE }
    inside:
      kind: object
      all: [{ inside: { kind: arguments, inside: *callee } }, { nthChild: *first }]
  - &sql '\bselect\b[^;]{1,500}\bfrom\b|\b(insert|replace) into\b|\bupdate \S{1,80} set\b|\bdelete from\b|\{ ?call |\b(drop|alter|truncate) table\b|\b(where|order by) [\w$"''`]'
  - &html "</?(html|body|head|title|h[1-6]|p|div|span|a|b|i|em|strong|ul|li|table|tr|td|pre|script|img|input|form|br)[ >/]"
  - &injection { request: critical, parameter: high, built: medium }

flow:
  sources:
    - '\.?(req|request)\.(body|query|params|headers|cookies|files?|url|originalUrl|path|payload|nextUrl)'
    - '\.?(req|request)\.(get|header|param|json|text|formData)'
    - 'ctx\.(query|params|headers|querystring|url|path)'
    - 'event\.(queryStringParameters|pathParameters|body)'
    - '\.?searchParams'
    - 'useSearchParams|router\.query|((window|document)\.)?location\.(hash|search)'
  calls: [call_expression, new_expression]
  modules: '(from |require\()[''"](node:)?(child_process|fs|vm|https?|axios|got|shelljs|execa|ejs|pug|handlebars)\b'
  imports:
    any:
      - {
          kind: import_specifier,
          all: [{ has: { field: alias, pattern: $NAME } }, { has: { field: name, pattern: $VALUE } }],
        }
      - kind: import_statement
        all:
          - has: { field: source, pattern: $VALUE }
          - has:
              kind: import_clause
              has:
                {
                  any:
                    [
                      { kind: identifier, pattern: $NAME },
                      { kind: namespace_import, has: { kind: identifier, pattern: $NAME } },
                    ],
                }
      - kind: pair_pattern
        all: [{ has: { field: value, pattern: $NAME } }, { has: { field: key, pattern: $VALUE } }]
        inside: { inside: { kind: variable_declarator, has: { field: value, regex: '^(require|await import)\(' } } }
      - kind: variable_declarator
        all:
          - has: { field: name, kind: identifier, pattern: $NAME }
          - has:
              field: value
              regex: '^(require|(util\.)?promisify)\('
              any:
                - has: { field: arguments, has: { nthChild: 1, pattern: $VALUE } }
                - has: { field: property, pattern: $VALUE }
  passes:
    member_expression: [object]
    subscript_expression: [object]
    ternary_expression: [consequence, alternative]
    binary_expression ||: []
    binary_expression ??: []
    binary_expression &&: [right]
    template_substitution: []
    parenthesized_expression: []
    await_expression: []
    as_expression: []
    satisfies_expression: []
    non_null_expression: []
    spread_element: []
    assignment_expression: [right]
  builds: [binary_expression +, template_string]
  collections: [array, object, arguments]
  keeps: '\.(trim(Start|End)?|to(Lower|Upper)Case|toString|slice|substr(ing)?|split|join|concat|replace(All)?|get(All)?|at|pop|shift|filter|find|flat|sort|reverse|values|pad(Start|End)|normalize)'
  carries: 'String|decodeURI(Component)?|unescape|atob|Buffer\.from|JSON\.parse|URL|URLSearchParams|(url|qs|querystring)\.parse|path\.normalize|Array\.from|Set|structuredClone'
  gathers: 'Array\.of|Object\.(assign|freeze|values)'
  formats: '(path\.)?(join|resolve)|\.concat|(util\.)?format|sprintf'
  maps: '\.(map|flatMap)'
  spreads: '\.(values|join)'
  cleans: 'Number|parseInt|parseFloat|Boolean|encodeURIComponent|\.?(escape|sanitize|quote)\w{0,20}|\.(map|fill|repeat|toFixed)|\.?basename'
  cleanArguments: '^\(\s*/(\[\^|\\[WD])'
  variables: [identifier, shorthand_property_identifier, shorthand_property_identifier_pattern, member_expression]
  destructures:
    - object_pattern
    - array_pattern
    - pair_pattern
    - rest_pattern
    - assignment_pattern
    - object_assignment_pattern
  functions:
    - function_declaration
    - function_expression
    - arrow_function
    - method_definition
    - generator_function_declaration
  blocks: [statement_block, arrow_function, switch_case, switch_default, if_statement]
  loops: [for_statement, for_in_statement, while_statement, do_statement]
  bindings:
    request:
      any:
        # ({ query, body }: Request, res) and ({ searchParams })
        - kind: shorthand_property_identifier_pattern
          regex: ^(query|body|params|headers|cookies|file|searchParams)$
          inside:
            kind: object_pattern
            inside:
              stopBy: { not: { regex: "^[{(]" } }
              kind: formal_parameters
              regex: '\bRequest\b|, res\b|searchParams'
        # NestJS: @Query() name
        - kind: identifier
          inside: { inside: { kind: formal_parameters } }
          follows: { kind: decorator, regex: '^@(Query|Body|Param|Headers)\([^,]*$' }
    parameter:
      all:
        - any: [{ kind: identifier }, { kind: object_pattern }, { kind: assignment_pattern }, { kind: rest_pattern }]
        - any:
            - inside: { kind: formal_parameters }
            - inside: { kind: arrow_function, field: parameter }
            # TypeScript wraps each parameter with its type.
            - inside: { inside: { kind: formal_parameters }, not: { regex: '^[^:]*: (number|boolean|bigint|[''"])' } }
        - not: { follows: { regex: ^=$ } }
    assign:
      any:
        - kind: variable_declarator
          all: [{ has: { field: name, pattern: $NAME } }, { has: { field: value, pattern: $VALUE } }]
        - any: [{ kind: assignment_expression }, { kind: for_in_statement }]
          all: [{ has: { field: left, pattern: $NAME } }, { has: { field: right, pattern: $VALUE } }]
        # The first parameter in `items.forEach((item) => …)`.
        - any: [{ kind: arrow_function }, { kind: function_expression }]
          has:
            any:
              - { kind: identifier, pattern: $NAME, precedes: { regex: ^=>$ } }
              - kind: formal_parameters
                has: { nthChild: 1, any: [{ has: { field: pattern, pattern: $NAME } }, { pattern: $NAME }] }
          inside:
            kind: arguments
            follows:
              kind: member_expression
              all:
                - { has: { field: property, regex: ^(forEach|map|flatMap)$ } }
                - { has: { field: object, pattern: $VALUE } }
    append:
      any:
        - pattern: $NAME += $VALUE
        - kind: call_expression
          all:
            - has: { field: function, regex: '\.(push|unshift|add)$', has: { field: object, pattern: $NAME } }
            - has: { field: arguments, pattern: $VALUE }
    store:
      any: [{ pattern: "$NAME[$KEY] = $VALUE" }, { pattern: "$NAME.set($KEY, $VALUE)" }]
  conditions:
    any: [{ kind: if_statement }, { kind: ternary_expression }]
    has: { field: condition, pattern: $VALUE }
  checks:
    - '(\.(test|includes|has|indexOf)|\bis(?!empty|nil|null|undefined|string|array|object)[a-z]+|valid\w*|allowed\w*)\((\w+\()?$VALUE'
    - '$VALUE\.(match|startsWith)\('
    - '$VALUE\.(includes|indexOf)\(.(\.\.|/).\)'
    - '$VALUE(\.(host|hostname|origin) [!=]==| in )'
    - "typeof $VALUE [!=]==? .number"

rules:
  command-injection:
    - name:
        - "exec(Sync|Async|Promise)?|execaCommand"
        - '(cp|child_?[pP]rocess|shell(js)?)\.exec(Sync)?'
        - 'require\(.(node:)?child_process.\)\.exec(Sync)?'
        - 'promisify\(exec\)'
      severity: *injection
    - name: '\.?(spawn|execFile|execa)(Sync)?'
      with: "shell: true"
      severity: *injection
    - argument: last
      name: '\.?(spawn|execFile|execa)(Sync)?'
      with: "shell: true"
      severity: { request: critical }
    - argument: any
      name: '\.?(spawn|execFile|execa)(Sync)?'
      viaShell: true
      severity: { request: critical }
    # Whoever names a variable of the environment can set LD_PRELOAD or NODE_OPTIONS.
    - shape:
        kind: pair
        all: [{ has: { field: key, regex: ^env$ } }, { has: { field: value, pattern: $VALUE } }]
        inside: { inside: { kind: arguments, inside: *callee } }
      name: '\.?(spawn|fork|exec|execFile|execa)(Sync)?'
      with: '\benv:'
      severity: { request: high }

  sql-injection:
    - name: '\.?(query|execute)|\.(exec|run|all|get|each|prepare|raw|unsafe|any|one|many|none|oneOrNone)'
      unless: '^Promise\.'
      through: *sql
      severity: *injection
    - name:
        - '\.(where|orWhere|andWhere|having|orderBy|groupBy|join)Raw'
        - '\.\$(query|execute)RawUnsafe'
        - '\.?(knex|[sS]equelize|db)\.(raw|literal)'
      severity: { request: critical, built: medium }
    - name: '\.?(db|pool|conn|connection|sequelize)\.(query|execute)'
      severity: { request: critical }
    - name: '\.(where|andWhere|orWhere)'
      through: '(=|\blike) [''"]?(\$\{|%|[''"] \+)'
      severity: { request: critical }

  nosql-injection:
    - shape: *setting
      name: '[''"]?\$where[''"]?'
      severity: *injection
    - name: &mongo '\.(find|findOne|findOneAnd(Update|Delete)|(update|delete)(One|Many))'
      with: '\((req|request)\.(body|query)[,)]'
      severity: { request: high }
    # A field can be an operator such as { $ne: null }. On a password or token, that skips the login.
    - shape: *fieldOfFirstArgument
      name: *mongo
      with: 'pass(word)?\b|token\b'
      unless: 'String\('
      through: '\bbody\b|\.query\b'
      severity: { request: high }

  code-injection:
    - name:
        - '((window|global|globalThis)\.)?eval|safeEval|mathjs\.eval'
        - 'vm\.(runIn(New|This)?Context|Script|compileFunction)'
      severity: { request: critical }
    - argument: last
      name: Function
      with: '\bFunction\('
      severity: { request: critical }

  template-injection:
    - name: '(ejs|pug|jade|[hH]andlebars|nunjucks|[mM]ustache|doT|_|lodash)\.(render|renderString|compile|template)'
      severity: { request: critical }

  cross-site-scripting:
    - name: &send '(res|response|reply)(\.(status|code|type|set|header)\([^()]{0,80}\)){0,3}\.(send|write|end)|(Next)?Response'
      through: *html
      severity: { request: high }
    # Express sends any string as HTML, and an object as JSON.
    - name: '(res|response)(\.status\(\w{1,20}\))?\.send'
      through: '\.(query|params)[.\[]|[''"] ?\+|\+ ?[''"]|\$\{'
      severity: { request: high }
    - shape: *setting
      name: 'ctx(\.response)?\.body'
      through: *html
      severity: { request: high }
    - shape: *setting
      name: '\.(inner|outer)HTML|__html'
      severity: { request: high }
    - argument: last
      name: 'document\.write(ln)?|\.insertAdjacentHTML|\.bypassSecurityTrustHtml'
      severity: { request: high }

  path-traversal:
    - name:
        - '((fs|fsp|fse|fs\.promises)\.)?(readFile|writeFile|appendFile|readdir|unlink|mkdir|rmdir|copyFile|create(Read|Write)Stream)(Sync)?'
        - '(fs|fs\.promises)\.(rm|open|rename)(Sync)?|(res|response)\.(sendFile|download)'
      # Multer names an upload itself.
      unless: '\broot\b ?[:}]|\bfile\.(path|filename)'
      severity: { request: high }
    - { name: '(fs\.)?existsSync', severity: { request: medium } }

  open-redirect:
    - argument: last
      name: '(res|response|reply|ctx|NextResponse)(\.status\(\d+\))?\.redirect|redirect'
      unless: '(req|request)\.(url|originalUrl|path)|referr?er'
      leading: true
      severity: { request: high }

  request-forgery:
    - name: 'fetch|(axios|got|needle|request|superagent)(\.(get|post|put|patch|delete|head))?|https?\.(get|request)'
      through: '\.(body|query|params|json)\b|searchParams'
      leading: true
      severity: { request: high }
    - name: '\.(get|post|put|patch|delete|head)'
      on: '\baxios\.create\('
      leading: true
      severity: { request: high }

  unsafe-deserialization:
    - name: '\.?unserialize|funcster\.deepDeserialize'
      file: "node-serialize|funcster"
      severity: { request: critical, always: high }

  xml-external-entities:
    - shape: *setting
      name: "noent|replaceEntities"
      with: "(noent|replaceEntities): ?true"
      severity: { always: high }

  tls-verification-off:
    - shape: *setting
      name: '\.?(rejectUnauthorized|strictSSL)|[''"]rejectUnauthorized[''"]'
      with: '(rejectUnauthorized|strictSSL)[''"]? ?[:=] ?false'
      severity: { always: high }
    - shape: *setting
      name: '\.NODE_TLS_REJECT_UNAUTHORIZED|process\.env\[.NODE_TLS_REJECT_UNAUTHORIZED.\]'
      with: '= ?[''"]?0'
      severity: { always: high }
