# ASP.NET Core, MVC and Web Forms. README.md describes the format.
shared:
  - &sides [{ has: { field: left, pattern: $NAME } }, { has: { field: right, pattern: $VALUE } }]
  - &sql '\bselect\b[^;]{1,500}\bfrom\b|\b(insert|replace) into\b|\bupdate \S{1,80} set\b|\bdelete from\b|\{ ?call |\b(drop|alter|truncate) table\b|\b(where|order by) [\w{$#%"'']'
  - &html "</?(html|body|head|title|h[1-6]|p|div|span|a|b|i|em|strong|ul|li|table|tr|td|pre|script|img|input|form|br)[ >/]"
  - &injection { request: critical, parameter: high, built: medium }
  - &named { has: { field: name, pattern: $NAME } }
  - &text { has: { field: type, regex: '^[sS]tring\??$' } }
  - &setting { kind: assignment_expression, all: *sides }
  - &number { has: { field: type, regex: '^(int|long|short|double|float|decimal|bool|Guid|DateTime)\??$' } }

flow:
  sources: 'Request|\.?[rR]equest\.(Query|QueryString|Form|Headers|Cookies|Body|InputStream|Params|Files|RouteValues|RawUrl)'
  calls: [invocation_expression, object_creation_expression, implicit_object_creation_expression]
  modules: 'using \w+ ?='
  imports: { kind: using_directive, all: [*named, { has: { kind: qualified_name, pattern: $VALUE } }] }
  packages: 'System\.((IO|Text|Net|Web|Linq)\.)?'
  passes:
    argument: [last]
    member_access_expression: [expression]
    element_access_expression: [expression]
    conditional_access_expression: [condition]
    conditional_expression: [consequence, alternative]
    cast_expression: [value]
    binary_expression ??: []
    interpolation: []
    postfix_unary_expression: []
    parenthesized_expression: []
    await_expression: []
    arrow_expression_clause: []
    array_creation_expression: [last]
    implicit_array_creation_expression: [last]
  builds: [binary_expression +, interpolated_string_expression]
  collections: [initializer_expression, element_binding_expression, collection_expression]
  keeps: '\.(Trim\w*|To(Lower|Upper)\w*|ToString|Substring|Split|Replace|(First|Last|Single|GetValue)(OrDefault)?|To(List|Array)|Where|Distinct|Get|Append\w*|ReadToEnd(Async)?|OpenReadStream)'
  carries: 'StringBuilder|Uri|(String|Stream)Reader|MemoryStream|Convert\.(ToString|FromBase64String)|\.((Url|Html)Decode|UnescapeDataString|GetString|GetBytes|GetFullPath|MapPath)'
  formats: '[sS]tring\.(Format|Concat|Join)|\.?Path\.(Combine|Join)|\.(Append\w*|Add)'
  maps: '\.Select'
  spreads: '[sS]tring\.Join'
  cleans: '(int|long|Guid|decimal)\.Parse|Convert\.To(Int|Dec|Dou|Boo)\w+|nameof|\.?\w*(Encode|Escape|Sanitize|Quote)\w*|\.(GetFileName\w*|GetExtension)'
  cleanCode: '^Regex\.Replace\([^,]*, @?"(\[\^|\\+[WD])|^[\w.]+\.(Count|Length)$'
  variables: [identifier, member_access_expression]
  destructures: []
  functions: [method_declaration, constructor_declaration, local_function_statement, lambda_expression]
  blocks: [block, if_statement, switch_section, lambda_expression]
  loops: [for_statement, foreach_statement, while_statement, do_statement]
  bindings:
    request:
      kind: parameter
      all: [*named, { not: *number }]
      not: { regex: "FromServices|Context |CancellationToken|ClaimsPrincipal" }
      any:
        - regex: '^\[From'
        # Every public method of a controller is an action, and so is a Razor page's OnGet or OnPost.
        - inside:
            inside:
              kind: method_declaration
              any:
                - has: { kind: attribute_list, regex: "Http(Get|Post|Put|Patch|Delete)|Route" }
                - has: { field: name, regex: ^On(Get|Post) }
                - has: { kind: modifier, regex: public }
                  inside: { inside: { has: { kind: base_list, regex: Controller } } }
        # app.MapGet("/", (string name) => …), whose other parameters are mostly services.
        - regex: "^(string|IFormFile|[A-Za-z]+(Dto|Request|Model|Input))[? ]"
          inside: { inside: { inside: { inside: { follows: { regex: '\.Map(Get|Post|Put|Patch|Delete)$' } } } } }
    parameter: { kind: parameter, all: [*named, *text] }
    object: { kind: parameter, all: [*named, { not: { any: [*text, *number] } }] }
    number:
      any:
        - { kind: parameter, all: [*named, *number] }
        - { kind: variable_declarator, all: [*named], inside: *number }
    assign:
      any:
        - { kind: variable_declarator, all: [*named, { has: { nthChild: 2, pattern: $VALUE } }] }
        - { kind: foreach_statement, all: *sides }
        - { kind: assignment_expression, all: *sides, has: { field: operator, regex: ^=$ } }
        # The parameter in `items.ForEach(item => …)`.
        - kind: lambda_expression
          has:
            field: parameters
            any: [{ kind: implicit_parameter, pattern: $NAME }, { has: { nthChild: 1, all: [*named] } }]
          inside:
            inside:
              kind: argument_list
              follows: { regex: '\.(ForEach|Select)$', has: { field: expression, pattern: $VALUE } }
    append:
      any:
        - { kind: assignment_expression, all: *sides, has: { field: operator, regex: '^\+=$' } }
        # The first name in `sql.Append(a).Append(b)` is the builder's.
        - kind: invocation_expression
          inside: { kind: expression_statement }
          all:
            - has: { field: function, regex: '\.(Append[A-Za-z]*|Add)$' }
            - has: { stopBy: end, kind: identifier, pattern: $NAME }
        - kind: invocation_expression
          all:
            - has:
                field: function
                regex: '\.(Insert|AddRange|Push|Enqueue)$'
                has: { field: expression, pattern: $NAME }
            - has: { field: arguments, has: { nthChild: { position: 1, reverse: true }, pattern: $VALUE } }
    store:
      kind: assignment_expression
      all:
        - has:
            field: left
            kind: element_access_expression
            all:
              - { has: { field: expression, pattern: $NAME } }
              - { has: { field: subscript, has: { nthChild: 1, pattern: $KEY } } }
        - has: { field: right, pattern: $VALUE }
  conditions:
    any: [{ kind: if_statement }, { kind: conditional_expression }]
    has: { field: condition, pattern: $VALUE }
  checks:
    - '(\.(Contains|ContainsKey|TryParse)|\bIs(?!null)[a-z]+|valid\w*|allowed\w*)\($VALUE'
    - '$VALUE\.(StartsWith\(|All\(|Contains\("\.\.")'

rules:
  command-injection:
    - name: &start '\.?(Process\.Start|ProcessStartInfo)'
      severity: { request: critical }
    - argument: second
      name: *start
      with: &shell '["/]((ba|z)?sh|cmd|powershell|pwsh)(\.exe)?"'
      severity: *injection
    - { shape: *setting, name: '\.?Arguments', file: *shell, severity: *injection }
    - { name: '\.ArgumentList\.Add', file: *shell, severity: { request: critical } }
    # With no shell, a value can still add arguments of its own.
    - { shape: *setting, name: '\.?Arguments', file: Process, severity: { request: high } }

  sql-injection:
    # `new(…)` has no name, so it is known by the query that it is given.
    - { name: '\.(Query\w*|Execute(Scalar|Reader)?(Async)?)|new', through: *sql, severity: *injection }
    - name: '\.?(Sql|Sq[lL]ite|SQLite|MySql|Npgsql|Oracle|OleDb|Odbc)(Command|DataAdapter)|\.(FromSqlRaw|ExecuteSqlRaw(Async)?|SqlQueryRaw)'
      severity: *injection
    - { shape: *setting, name: '\.?CommandText', severity: *injection }

  code-injection:
    - name: 'CSharpScript\.(Evaluate|Run)Async|\.(AddScript|CompileAssemblyFromSource)'
      severity: { request: critical }

  cross-site-scripting:
    - { name: 'Response\.Write|Html\.Raw|(Mvc)?HtmlString|MarkupString', severity: { request: high } }
    - { name: '(Results\.)?(Content|Text)', with: text/html, severity: { request: high } }
    - { name: '\.?Response\.WriteAsync', through: *html, severity: { request: high } }

  path-traversal:
    - name: '\.?(File|Directory)\.(Read\w+|Write\w+|Append\w+|Open\w*|Create(Directory)?|Delete|Copy|Move|GetFiles)|FileStream|PhysicalFile|\.(SaveAs|TransmitFile|WriteFile)'
      severity: { request: high }
    - { name: '\.?(File|Directory)\.Exists', severity: { request: medium } }

  open-redirect:
    - { name: '\.?Redirect(Permanent)?', unless: "RawUrl|referr?er", leading: true, severity: { request: high } }

  request-forgery:
    - name: '\.?\w*([cC]lient|[hH]ttp)(\(\))?\.((Get(String|Stream|ByteArray|FromJson)?|Post(AsJson)?|Put|Delete)Async|Download\w+)|WebRequest\.Create'
      file: "HttpClient|WebClient|WebRequest"
      leading: true
      severity: { request: high }

  unsafe-deserialization:
    - name: '\.?(\w*[fF]ormatter(\(\))?|bf)\.Deserialize'
      file: "(Binary|Soap|Los|ObjectState)Formatter"
      severity: { request: critical, always: high }
    - {
        shape: *setting,
        name: '\.?TypeNameHandling',
        with: 'TypeNameHandling\.(All|Auto|Objects)',
        severity: { always: high },
      }

  xml-external-entities:
    - { shape: *setting, name: '\.?XmlResolver', with: XmlUrlResolver, severity: { always: high } }

  tls-verification-off:
    - shape: *setting
      name: '\.?(Server|Remote)Certificate(Custom)?ValidationCallback'
      with: '=> true|\{ return true; \}|DangerousAcceptAny'
      severity: { always: high }
