-- Edits the shop as a user would, and prints what it saw as JSON. It needs Neovim 0.7 or later.
local function wait_for(what, condition)
  assert(vim.wait(60000, condition, 10), "Gave up waiting for " .. what)
end

local function main()
  local seen = {}
  local start = vim.lsp.start and function(config) return vim.lsp.start(config, { attach = false }) end
  local id = (start or vim.lsp.start_client)({ cmd = vim.json.decode(vim.env.SERVER), root_dir = vim.fn.getcwd() })
  local client = vim.lsp.get_client_by_id(id)

  local function open(path)
    vim.cmd("edit " .. path)
    vim.lsp.buf_attach_client(0, id)
    wait_for("the server", function() return client.initialized end)
  end

  local function ask(method, word)
    assert(vim.fn.search(word, "cw") > 0, word)
    local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
    return vim.lsp.buf_request_sync(0, method, params, 60000)[id].result
  end

  open("models/report.sql")
  wait_for("a diagnostic", function() return #vim.diagnostic.get(0) == 1 end)
  local found = vim.diagnostic.get(0)[1]
  seen.marked = vim.api.nvim_buf_get_text(0, found.lnum, found.col, found.end_lnum, found.end_col, {})[1]
  vim.api.nvim_buf_set_text(0, found.lnum, found.col, found.end_lnum, found.end_col, { "order_id" })
  wait_for("no diagnostic", function() return #vim.diagnostic.get(0) == 0 end)

  seen.hover = ask("textDocument/hover", "order_id").contents.value
  seen.completion = ask("textDocument/completion", "der_id").items[1].label
  seen.definition = vim.uri_to_fname(ask("textDocument/definition", "order_id")[1].uri)

  vim.lsp.buf.rename("order_key")
  wait_for("the column's rename", function() return vim.fn.search("order_key", "cw") > 0 end)
  vim.cmd("silent wall")
  vim.fn.search("orders", "w")
  vim.lsp.buf.rename("sales")
  wait_for("the model's rename", function() return vim.fn.filereadable("models/sales.sql") == 1 end)
  vim.cmd("silent wall")
  return seen
end

local ok, result = pcall(main)
io.stdout:write(vim.json.encode(ok and result or { error = result }))
vim.cmd("qall!")
