# The built-in specialists. The planner picks one for each task by its description; it may use only the tools listed.
specialists:
  - name: general
    description: anything, including calculations, code, data files and charts
    tools: [web_search, code_interpreter]
  - name: research
    description: facts to look up in papers, reports and on the web
    tools: [research_search, web_search]
  - name: finance
    description: companies, markets, accounts and investments
    prompt: Give the currency, the period and your assumptions with each figure.
    tools: [finance_search, research_search, web_search, code_interpreter]
  - name: legal
    description: contracts, laws and regulations
    prompt: Name the jurisdiction, and the clause or rule that each point rests on.
    tools: [legal_search, web_search]
