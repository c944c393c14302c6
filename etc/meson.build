meson.add_install_script('install-config.sh', files('nodelag.conf'), config_dir)

completions_dir = get_option('datadir') / 'bash-completion/completions'
foreach program : ['nodelag', 'nodelagd']
  install_data('completion.bash', rename: program, install_dir: completions_dir)
endforeach

subdir('hooks')
