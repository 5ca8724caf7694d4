# Servlets, Spring and JAX-RS. README.md describes the format.
shared:
  - &sides [{ has: { field: left, pattern: $NAME } }, { has: { field: right, pattern: $VALUE } }]
  - &sql '\bselect\b[^;]{1,500}\bfrom\b|\b(insert|replace) into\b|\bupdate \S{1,80} set\b|\bdelete from\b|\{ ?call |\b(drop|alter|truncate) table\b|\b(where|order by) [\w{$#%"'']'
  - &html "</?(html|body|head|title|h[1-6]|p|div|span|a|b|i|em|strong|ul|li|table|tr|td|pre|script|img|input|form|br)[ >/]"
  - &injection { request: critical, parameter: high, built: medium }
  - &named { has: { field: name, pattern: $NAME } }
  - &text { has: { field: type, regex: ^String$ } }
  - &returned { kind: return_statement, has: { nthChild: 1, pattern: $VALUE } }
  - &number {
      has:
        {
          field: type,
          regex: "^(int|long|short|double|float|boolean|Integer|Long|Double|Boolean|BigDecimal|UUID|LocalDate)$",
        },
    }

flow:
  sources:
    - '\.?(req|\w*[rR]equest)(\(\))?\.get(Parameter(Values|Map|Names)?|Header(s|Names)?|QueryString|Cookies|InputStream|Reader|Parts?|PathInfo|RequestUR[IL])'
    - '\.get(OriginalFilename|SubmittedFileName|Parameter(Values|Map)?)'
  calls: [method_invocation, object_creation_expression]
  modules: "import static java"
  imports: { kind: scoped_identifier, all: [*named], inside: { kind: import_declaration, regex: ^import static } }
  packages: '([a-z]\w*\.){2,}(?=[A-Z])'
  passes:
    field_access: [object]
    array_access: [array]
    cast_expression: [value]
    ternary_expression: [consequence, alternative]
    array_creation_expression: [value]
    assignment_expression =: [right]
    parenthesized_expression: []
  builds: [binary_expression +]
  collections: [array_initializer]
  # A getter or a record's accessor can have any name.
  keeps: '\.\w+'
  carries:
    - "String(Builder|Buffer|Reader|Tokenizer)?|URL|ByteArrayInputStream|BufferedReader|InputStreamReader|InputSource|Scanner"
    - '(Array|Linked)List|(Hash|Tree)(Set|Map)|Collections\.(list|singleton\w*|unmodifiable\w+)|Arrays\.(stream|copyOf\w*|toString)'
    - 'String\.valueOf|URI\.create|\.(decode\w*|\w*[uU]nescape\w*)|Optional\.of(Nullable)?|Objects\.(requireNonNull|toString)'
    - 'StringUtils\.(trim\w*|strip\w*|cleanPath|default\w+|substring\w*|(lower|upper)Case)|IOUtils\.toString'
  gathers: '(List|Set|Stream)\.of|Arrays\.asList|URI|Objects\.requireNonNullElse|\.orElse'
  formats: '(String|MessageFormat)\.(format|join)|\.(formatted|concat|append|add|resolve)|Paths\.get|Path\.of|File'
  maps: '\.map'
  spreads: '\.values'
  cleans: '(Integer|Long|Double|Boolean|UUID)\.\w+|\.?\w*((?<![uU]n)[eE]scape|[sS]anitize|[eE]ncode|[qQ]uote)\w*|Encode\.\w+|FilenameUtils\.getName|\.(getFileName|size|length|ordinal)'
  cleanCode: '\.replaceAll\("(\[\^|\\\\[WD])[^"]*", "_?"\)$|^new File\([^,]*\)\.getName\(\)$'
  variables: [identifier, field_access]
  destructures: []
  functions: [method_declaration, constructor_declaration]
  blocks: [block, if_statement, switch_block_statement_group, switch_rule, lambda_expression]
  loops: [for_statement, enhanced_for_statement, while_statement, do_statement]
  bindings:
    request:
      kind: formal_parameter
      all: [*named, { not: *number }]
      any:
        - regex: "@(Request(Param|Body|Header|Part)|PathVariable|CookieValue|ModelAttribute|(Query|Path|Form|Header)Param)"
        # Spring binds a handler's plain String to the request parameter of that name.
        - regex: "^(final )?String "
          inside: { inside: { has: { kind: modifiers, regex: "@[A-Za-z]+Mapping" } } }
    parameter: { kind: formal_parameter, all: [*named, *text] }
    object: { kind: formal_parameter, all: [*named, { not: { any: [*text, *number] } }] }
    number:
      any:
        - { kind: formal_parameter, all: [*named, *number] }
        - { kind: variable_declarator, all: [*named], inside: *number }
    assign:
      any:
        - any: [{ kind: variable_declarator }, { kind: resource }, { kind: enhanced_for_statement }]
          all: [*named, { has: { field: value, pattern: $VALUE } }]
        - { kind: assignment_expression, all: *sides, has: { field: operator, regex: ^=$ } }
        # The first parameter in `items.forEach(item -> …)`.
        - kind: lambda_expression
          has:
            field: parameters
            any:
              - &bare { kind: identifier, pattern: $NAME }
              - has: { nthChild: 1, any: [*bare, *named] }
          inside:
            inside:
              kind: method_invocation
              all:
                - { has: { field: name, regex: ^(forEach|map|ifPresent)$ } }
                - { has: { field: object, pattern: $VALUE } }
    append:
      any:
        - { kind: assignment_expression, all: *sides, has: { field: operator, regex: '^\+=$' } }
        # The first name in `sql.append(a).append(b)` is the builder's.
        - kind: method_invocation
          inside: { kind: expression_statement }
          all:
            [
              { has: { field: name, regex: ^(append|add)$ } },
              { has: { stopBy: end, kind: identifier, pattern: $NAME } },
            ]
        - kind: method_invocation
          all:
            - has: { field: name, regex: ^(insert|addAll|addFirst|addLast|push|offer)$ }
            - has: { field: object, pattern: $NAME }
            - has: { field: arguments, has: { nthChild: { position: 1, reverse: true }, pattern: $VALUE } }
    store:
      any:
        - kind: method_invocation
          all:
            - has: { field: name, regex: ^(put|putIfAbsent|setProperty)$ }
            - has: { field: object, pattern: $NAME }
            - has:
                field: arguments
                all: [{ has: { nthChild: 1, pattern: $KEY } }, { has: { nthChild: 2, pattern: $VALUE } }]
        - kind: assignment_expression
          all:
            - has: { field: left, kind: array_access, has: { field: array, pattern: $NAME } }
            - has: { field: right, pattern: $VALUE }
  conditions:
    any: [{ kind: if_statement }, { kind: ternary_expression }]
    has: { field: condition, pattern: $VALUE }
  checks:
    - '(\.(contains|containsKey|matcher)|\bis(?!(not)?(empty|blank|null))[a-z]+|valid\w*|allowed\w*)\($VALUE'
    - '$VALUE(\.\w+\(\)){0,3}\.(matches|startsWith)\('
    - '$VALUE\.contains\("\.\."'

rules:
  command-injection:
    # An array is a program and its arguments, and needs a shell to be dangerous.
    - name: '\.exec'
      on: &runtime 'Runtime\b|\brt\b'
      unlessValue: '^(new String ?\[\] ?)?\{|\.toArray\('
      severity: *injection
    - { argument: any, name: 'ProcessBuilder|\.command', viaShell: true, severity: *injection }
    - { name: '\.exec', viaShell: true, severity: *injection }
    - { argument: last, name: '\.exec', with: 'exec\("[/\w]*sh", ?"-c"', severity: *injection }
    # Whoever names a variable of the environment can set LD_PRELOAD or BASH_ENV.
    - { argument: second, name: '\.exec', on: *runtime, leading: true, severity: { request: high } }

  sql-injection:
    - name: '\.(execute(Query|Update|LargeUpdate)?|addBatch|prepare(Statement|Call)|query(For\w+)?|update|batchUpdate|sql)'
      through: *sql
      severity: *injection
    - name: '\.create(Native|SQL)?Query'
      severity: *injection
    - name: '\.(executeQuery|execute(Large)?Update|prepare(Statement|Call))|\.?jdbc\w*\.(query\w*|update|execute)'
      severity: { request: critical }

  code-injection:
    - name: '\.parseExpression|\.?(\w*[eE]ngine|MVEL)\.eval|\w*[sS]hell(\(\))?\.evaluate|Ognl\.getValue|(ctx|context|InitialContext\(\))\.lookup'
      severity: { request: critical }

  cross-site-scripting:
    - argument: any
      name: '\.(print(ln|f)?|format|write|append)'
      on: '\.getWriter\(\)'
      unlessFile: "application/json|text/plain"
      severity: { request: high }
    - argument: any
      name: '(out|writer|pw|\.getWriter\(\))\.(print(ln|f)?|write|append)|ResponseEntity\.ok|\.body'
      through: *html
      severity: { request: high }
    - { shape: *returned, file: "@(ResponseBody|RestController)", through: *html, severity: { request: high } }

  path-traversal:
    - name:
        - "File(InputStream|OutputStream|Reader|Writer)|RandomAccessFile|FileSystemResource|UrlResource"
        - 'Files\.(read\w+|write\w*|delete\w*|lines|new\w+|list|walk|create(File|Director\w+)|exists|copy|move)|FileUtils\.(read|write|delete)\w+|\.transferTo'
      severity: { request: high }
    - argument: receiver
      name: '\.(exists|delete|createNewFile|mkdirs?|list(Files)?|renameTo)'
      through: '\bFile\(|\.toFile\('
      severity: { request: high }
    - { argument: second, name: 'Files\.(copy|move)', severity: { request: high } }

  open-redirect:
    - {
        name: '\.sendRedirect|RedirectView',
        unless: "getRequestUR|referer",
        leading: true,
        severity: { request: high },
      }
    - { shape: *returned, with: '"redirect:" ?\+', leading: true, severity: { request: high } }

  request-forgery:
    - name: '\.((get|post)For(Object|Entity)|exchange)|Http(Get|Post)|Jsoup\.connect|HttpRequest\.newBuilder(\(\)\.uri)?'
      leading: true
      severity: { request: high }
    - { argument: receiver, name: '\.open(Stream|Connection)', leading: true, severity: { request: high } }

  unsafe-deserialization:
    - name: 'ObjectInputStream|XMLDecoder|SerializationUtils\.deserialize|\.fromXML'
      severity: { request: critical }

  xml-external-entities:
    # Java's parsers expand entities unless they are told not to.
    - name: '\.?(\w*([bB]uilder|[pP]arser)(\(\))?|db)\.parse|\.createXMLStreamReader'
      file: "DocumentBuilderFactory|SAXParserFactory|XMLInputFactory"
      unlessFile: "disallow-doctype-decl|external-general-entities|ACCESS_EXTERNAL_DTD|SUPPORT_DTD"
      severity: { request: high }

  tls-verification-off:
    # `-> true` is compacted to `.true`.
    - name: '\.(set\w*H|h)ostnameVerifier|\.(loadTrustMaterial|trustManager)'
      with: '\)\.true\)|NoopHostnameVerifier|ALLOW_ALL_HOSTNAME|TrustAllStrategy|InsecureTrustManagerFactory'
      severity: { always: high }
    # A body that holds nothing but comments.
    - shape:
        kind: method_declaration
        all: [*named, { has: { field: body, not: { has: { regex: "^[^{}/]" } } } }]
      name: checkServerTrusted
      severity: { always: high }
