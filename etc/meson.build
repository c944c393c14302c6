meson.add_install_script('install-config.sh', files('nodelag.conf'), config_dir)

completions_dir = get_option('datadir') / 'bash-completion/completions'
foreach program : ['nodelag', 'nodelagd']
  install_data('completion.bash', rename: program, install_dir: completions_dir)
endforeach

if not has_daemon
  subdir_done()
endif

subdir('hooks')

install_data('prometheus/alerts.yml', 'prometheus/alerts_test.yml', 'prometheus/scrape.yml',
  install_dir: get_option('datadir') / 'nodelag/prometheus')
install_data('grafana/nodelag.json', install_dir: get_option('datadir') / 'nodelag/grafana')
