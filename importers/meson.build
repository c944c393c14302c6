importers_uses = [core, libcsv]
importers_library = static_library('importers',
  files('elapsed.c', 'headings.c', 'input.c', 'report_files.c', 'report_stream.c', 'sheet.c', 'timings.c'),
  dependencies: importers_uses)
importers = declare_dependency(link_with: importers_library, dependencies: importers_uses)
