meson.add_install_script('install-config.sh', files('nodelag.conf'), config_dir)
