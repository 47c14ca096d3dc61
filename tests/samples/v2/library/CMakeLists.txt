# For ESP-IDF. The component is one header, so there is nothing to compile.
idf_component_register(INCLUDE_DIRS "src")
